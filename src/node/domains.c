#include "node/sensor.h"
