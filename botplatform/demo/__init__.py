"""`botplatform demo`: runs bots against a fake service, and kills the worker at each crash point of an effect."""
