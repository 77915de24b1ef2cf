"""What both tasks share: the base task, the update, validation, stopping and logs."""
