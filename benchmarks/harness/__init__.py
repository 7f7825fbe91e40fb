"""Setting up, taking turns and reporting."""
