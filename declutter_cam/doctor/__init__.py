"""`declutter-cam doctor`: what is wrong with this machine's set-up, and how to fix it."""
