"""The `Report`, its gates, and the four ways to one."""
