"""Results as DICOM objects. Unlike every other output, they carry the patient's identity."""
