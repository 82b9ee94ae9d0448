"""Files and tables, as batches of the columns asked for. Knows formats, but no metric."""
