"""The one comparison: every old obligation must be covered by a new one."""
