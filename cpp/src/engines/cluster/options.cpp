#include "engines/cluster/options.hpp"

#include <cmath>

#include "core/errors.hpp"

namespace spectralcut {
namespace {

constexpr std::array<std::string_view, 5> kAffinityNames{"neighbors", "gaussian", "rbf",
                                                         "nearest_neighbors", "precomputed"};

constexpr int kMaxClusters = 256;
constexpr int kMaxNeighbors = 256;

// Larger values localize the eigenvectors in the densest regions, which splits elongated clusters.
constexpr double kDefaultRegularization = 1e-4;
// The default of scikit-learn.
constexpr double kDefaultGamma = 1;

std::string_view get_name(Affinity affinity) { return kAffinityNames[static_cast<int>(affinity)]; }

void check_width(const char* name, std::optional<double> width, Affinity required,
                 Affinity actual) {
  if (!width) return;
  if (actual != required)
    fail(name, " needs affinity '", get_name(required), "', got '", get_name(actual), "'");
  if (!std::isfinite(*width) || *width <= 0)
    fail(name, " must be positive and finite, got ", *width);
}

}  // namespace

Affinity parse_affinity(std::string_view name) {
  return parse_name<Affinity>("affinity", name, kAffinityNames);
}

namespace engines::cluster {

void check_options(const ClusterOptions& options) {
  require_between("the number of clusters", options.clusters, 1, kMaxClusters);
  if (options.landmarks) {
    if (options.affinity == Affinity::precomputed)
      fail("a precomputed graph is not subsampled, so it takes no number of landmarks");
    require_between("the number of landmarks", *options.landmarks, options.clusters, kMaxLandmarks);
  }
  if (options.neighbors) {
    if (!is_neighbor_affinity(options.affinity)) {
      fail("the number of neighbors needs affinity 'neighbors', got '", get_name(options.affinity),
           "'");
    }
    require_between("the number of neighbors", *options.neighbors, 2, kMaxNeighbors);
  }
  check_width("sigma", options.sigma, Affinity::gaussian, options.affinity);
  check_width("gamma", options.gamma, Affinity::rbf, options.affinity);
  if (options.regularization) {
    if (options.objective != Objective::dcut)
      fail("regularization needs objective 'dcut', got 'ncut'");
    require_between("regularization", *options.regularization, 1e-12, 1e6);
  }
}

double get_relative_mu(const ClusterOptions& options) {
  if (options.objective == Objective::ncut) return 0.0;
  return options.regularization.value_or(kDefaultRegularization);
}

std::optional<double> get_explicit_sigma(const ClusterOptions& options) {
  if (options.affinity != Affinity::rbf) return options.sigma;
  return std::sqrt(0.5) / std::sqrt(options.gamma.value_or(kDefaultGamma));
}

}  // namespace engines::cluster
}  // namespace spectralcut
