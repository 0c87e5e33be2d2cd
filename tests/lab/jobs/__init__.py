"""Simulates jobs that die, and the logs that they leave. Like the rest of the lab, it imports nothing of the product.

`job` is a job's shape, `attempt` follows one run of it in time, `messages` has what the programs write, `faults` has
each fault with its truth, `truth` scores an answer, and `case` turns all that into files.
"""
