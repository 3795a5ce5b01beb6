#pragma once

#include "spectralcut/histogram.hpp"

namespace spectralcut {

void validate(const Binning& binning);

/// Sets the edges for `histogram.binning`. `lowest` and `highest` are the default range.
void choose_edges(Histogram::State& histogram, PixelType type, double lowest, double highest);

/// Whether the histogram holds single integer levels, not bins.
bool has_exact_levels(const Histogram::State& histogram);

/// Merges ascending levels that share a bin of the histogram's grid, and drops those outside its
/// edges.
void merge_shared_bins(Histogram::State& histogram);

}  // namespace spectralcut
