import KeyGateProcess

Ending.refuseOtherExits()
StartingState.prepare()
CommandActor.run(Dispatcher.run)
