// SOAP 1.1 sends every fault with status 500. This gives each fault its own code.
export default (error: StepError) => {
  const fault = error.payload?.response?.body?.Envelope?.Body?.Fault;
  if (!fault) return error;
  return { code: fault.faultcode.split(".").pop(), message: fault.faultstring, payload: fault };
};
