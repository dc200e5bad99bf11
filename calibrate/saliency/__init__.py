"""Two learned models of where people look: a guide to optimise on, and a referee to judge with."""
