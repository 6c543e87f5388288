/* TEMPORARY: include base/text.h instead. */
#include "base/text.h"
