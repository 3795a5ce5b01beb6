// A cv::Mat as the image and another as the labels, without a copy.
#include <opencv2/core.hpp>
#include <spectralcut/spectralcut.hpp>

namespace sc = spectralcut;

template <class Sample>
sc::ImageView image_view(const cv::Mat& mat) {
  CV_Assert(mat.depth() == cv::DataType<Sample>::depth);
  const sc::ImageView view(mat.ptr<Sample>(), {mat.rows, mat.cols},
                           {sc::Index(mat.step[0]), sc::Index(mat.step[1])});
  return mat.channels() == 3 ? view.with_bgr() : view.with_bands(mat.channels());
}

cv::Mat threshold_labels(const cv::Mat& bgr) {
  cv::Mat labels(bgr.size(), CV_8UC1);
  sc::Workspace workspace;
  sc::ThresholdFit fit;
  sc::threshold(image_view<std::uint8_t>(bgr), {}, workspace, fit, labels.data);
  return labels;
}

int main() {
  cv::Mat image(100, 200, CV_8UC3, cv::Scalar(255, 0, 0));
  image(cv::Rect(40, 20, 30, 10)).setTo(cv::Scalar(0, 0, 255));  // red is brighter than blue
  const cv::Mat crop = image(cv::Rect(10, 10, 100, 50));
  return cv::countNonZero(threshold_labels(crop)) == 300 ? 0 : 1;
}
