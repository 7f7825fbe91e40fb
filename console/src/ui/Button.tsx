import { LoaderCircle, type LucideIcon } from "lucide-react";
import type { ComponentProps } from "react";

interface Props extends ComponentProps<"button"> {
  variant?: "default" | "primary" | "danger" | "ghost";
  small?: boolean;
  /** A button with only an icon needs an aria-label, which is also its tooltip. */
  icon?: LucideIcon;
  busy?: boolean;
}

export function Button({ variant, small, icon: Icon, busy, disabled, className, children, ...rest }: Props) {
  const classes = ["button", variant, small && "small", !children && "icon-only", className];
  return (
    <button
      type="button"
      className={classes.filter(Boolean).join(" ")}
      disabled={disabled || busy}
      title={rest["aria-label"]}
      {...rest}
    >
      {busy ? <LoaderCircle size={14} className="spin" /> : Icon && <Icon size={14} />}
      {children}
    </button>
  );
}
