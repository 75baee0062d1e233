"""One function for each command. Each imports torch only when it must."""
