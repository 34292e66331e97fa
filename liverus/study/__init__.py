"""Studies: inputs, the batch runner, edits and result tables."""
