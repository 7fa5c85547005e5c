"""Finding machine code: in this process, in the wheel, on disk, or by compiling it."""
