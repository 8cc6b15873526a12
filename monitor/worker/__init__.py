"""The Faust application that runs route and judge on Kafka."""
