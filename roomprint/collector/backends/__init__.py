"""One module for each way of listening to a radio. `roomprint.collector.choose` names them."""
