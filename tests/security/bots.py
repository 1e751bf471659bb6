from tests.support import leaking_bots

leaking_bots.register_bots()
