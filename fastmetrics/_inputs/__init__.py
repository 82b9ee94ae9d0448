"""Any container in; typed buffers and label values out."""
