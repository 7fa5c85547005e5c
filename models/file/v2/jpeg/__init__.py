"""A JPEG's Huffman scans (ITU-T T.81) as its coefficients, under a model of those."""
