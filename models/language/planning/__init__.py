"""The writer's choices: tokens, their stretches, and which bytes are better without the network."""
