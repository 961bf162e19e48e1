"""Small problems solved step by step, and printable worksheets of such problems."""
