// libpam's conversation. libpam itself is loaded at run time.
struct keygate_pam_message { int style; const char *text; };
struct keygate_pam_response { char *text; int unused; };
struct keygate_pam_conv {
  int (*converse)(int, const struct keygate_pam_message **, struct keygate_pam_response **, void *);
  void *context;
};
