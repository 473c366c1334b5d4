"""What is waiting, what is finished, and when each host may be asked again."""
