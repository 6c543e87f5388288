#include "stacks/binaries/binary.h"
