// Eigen matrices as images and as points, without a copy.
#include <Eigen/SparseCore>
#include <spectralcut/spectralcut.hpp>

namespace sc = spectralcut;

template <class Matrix>
sc::ImageView image_view(const Matrix& matrix) {
  const sc::Index bytes = sizeof(typename Matrix::Scalar);
  return {matrix.data(),
          {matrix.rows(), matrix.cols()},
          {matrix.rowStride() * bytes, matrix.colStride() * bytes}};
}

template <class Matrix>
sc::PointView point_view(const Matrix& rows) {
  const sc::Index bytes = sizeof(typename Matrix::Scalar);
  return {rows.data(), rows.rows(), rows.cols(), rows.rowStride() * bytes,
          rows.colStride() * bytes};
}

int main() {
  Eigen::MatrixXd matrix = Eigen::MatrixXd::Random(200, 6);
  matrix.topRows(50).array() += 20;

  const bool thresholded = sc::threshold(image_view(matrix.leftCols(4))).counts.back() == 50 * 4;
  const std::vector<std::int32_t> labels = sc::cluster(point_view(matrix)).labels;
  const bool clustered = labels[0] == labels[49] && labels[49] != labels[50];

  // The library instantiates these same templates, under other vector flags, and must not clash.
  const Eigen::SparseMatrix<double> sparse = matrix.sparseView();
  const Eigen::VectorXd sums = sparse * Eigen::VectorXd::Ones(6);
  return thresholded && clustered && sums.isApprox(matrix.rowwise().sum()) ? 0 : 1;
}
