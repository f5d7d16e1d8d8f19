"""Other programs, run beside ours where a setting gives the command that starts them."""
