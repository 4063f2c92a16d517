import Glibc

StartingState.prepare()
exit(Dispatcher.run())
