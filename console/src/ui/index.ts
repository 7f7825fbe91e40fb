// SchemaForm is heavy, and is imported from its own file by the pages that load it lazily.
export { Button } from "./Button";
export { Dialog } from "./Dialog";
export { Field } from "./Field";
export { Badge, lookOf, StateBadge, StateIcon, type Tone } from "./StateBadge";
export { Empty, ErrorState, Loading, messageOf, Notice } from "./States";
export { Tabs } from "./Tabs";
export { toast, Toasts } from "./toasts";
export { ActionDialog } from "./ActionDialog";
export { CopyButton, ErrorCode, Facts, hasContent, Json } from "./Data";
export { ChoiceFilter, TextFilter } from "./Filters";
export { Loaded } from "./Loaded";
export { Table, type Column } from "./Table";
export { Elapsed, Time } from "./Time";
export { ExecutionLink, FlowName } from "./Links";
export { DialogButton } from "./DialogButton";
