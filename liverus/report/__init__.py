"""HTML and DICOM output."""
