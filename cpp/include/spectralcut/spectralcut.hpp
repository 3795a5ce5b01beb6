#pragma once

#include "spectralcut/cluster.hpp"
#include "spectralcut/dcut.hpp"
#include "spectralcut/flatten.hpp"
#include "spectralcut/histogram.hpp"
#include "spectralcut/image_view.hpp"
#include "spectralcut/kernels.hpp"
#include "spectralcut/regions.hpp"
#include "spectralcut/runtime.hpp"
#include "spectralcut/saved.hpp"
#include "spectralcut/segment.hpp"
#include "spectralcut/threshold.hpp"
#include "spectralcut/value.hpp"
