"""Other recommenders, each a whole program from a plays file to Parquet lists.

They import nothing from socialrec, and take the integer ids of the benchmark's files as they are.
"""
