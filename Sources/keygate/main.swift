Ending.refuseOtherExits()
StartingState.prepare()
Dispatcher.run()
