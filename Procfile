release: botplatform migrate
web: botplatform web
dispatcher: botplatform dispatcher
worker: botplatform worker
flower: botplatform flower
