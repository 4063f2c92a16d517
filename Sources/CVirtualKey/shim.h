#include <cbor.h>
#include <openssl/core_dispatch.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/kdf.h>
#include <openssl/param_build.h>
#include <openssl/rand.h>
#include <openssl/rsa.h>
#include <openssl/x509.h>

#include "uhid_events.h"

// glibc declares these only under _GNU_SOURCE, which Swift does not define.
extern int unlockpt(int master);
extern int ptsname_r(int master, char *name, size_t size);

// Swift does not import macros that are built from other macros.
static const int keygate_key_pair_selection = EVP_PKEY_KEYPAIR;
