#include "format/read/reader.h"
