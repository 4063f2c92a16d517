// The arguments that the C library passed to main, ending in NULL. NULL if it passed none.
char *const *keygate_arguments(void);
