export type Upload = [name: string, file: File];

/** Reads a form's named fields as text. */
export function fieldsOf(form: HTMLFormElement) {
  const data = new FormData(form);
  return (name: string) => String(data.get(name) ?? "");
}

export function uploadsOf(form: HTMLFormElement): Upload[] {
  return [...new FormData(form)].filter(
    (entry): entry is Upload => entry[1] instanceof File && !!entry[1].name,
  );
}
