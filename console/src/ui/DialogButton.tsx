import { useState, type ComponentProps, type ReactNode } from "react";
import { createPortal } from "react-dom";
import { Button } from "./Button";

interface Props extends ComponentProps<typeof Button> {
  dialog(onClose: () => void): ReactNode;
}

export function DialogButton({ dialog, ...rest }: Props) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button aria-haspopup="dialog" onClick={() => setOpen(true)} {...rest} />
      {isOpen &&
        createPortal(
          dialog(() => setOpen(false)),
          document.body,
        )}
    </>
  );
}
