"""Reading and writing files, with one set of guards for every modality."""

# glibc keeps freed memory for reuse only once it has freed a block this large. Otherwise every frame's arrays
# get fresh pages from the system, which can take longer than reading the frame.
bytes(30_000_000)
