"""A client's delegate beside the server (Glova and others, "Establishing Cooperative Computation
with Hardware Embassies", III). Only inputs and results cross the link to its owner."""
