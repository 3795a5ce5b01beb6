#include "image/pixel_reader.hpp"

#include <cmath>
#include <cstring>

#include "core/errors.hpp"
#include "core/vector_math.hpp"
#include "image/sample_types.hpp"

namespace spectralcut {
namespace {

using Byte = std::uint8_t;

constexpr int kMaxChannels = 4096;

/// Copies `Word`s that lie `stride` bytes apart. A constant stride lets the loop vectorize.
template <class Word>
SPECTRALCUT_KERNEL void copy_words(const Byte* SPECTRALCUT_RESTRICT source, Index stride,
                                   Index count, Byte* SPECTRALCUT_RESTRICT destination) {
  // The last vector is copied by scalar code, so wider ones would be slower on short runs.
#pragma omp simd simdlen(32 / sizeof(Word))
  for (Index i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, source + i * stride, sizeof word);
    std::memcpy(destination + i * sizeof word, &word, sizeof word);
  }
}

template <class Word>
SPECTRALCUT_KERNEL void gather_words(const Byte* source, Index stride, Index count,
                                     Byte* destination) {
  constexpr Index kSize = sizeof(Word);
  switch (stride) {
    case kSize:
      return static_cast<void>(std::memcpy(destination, source, count * kSize));
    case -kSize:
      return copy_words<Word>(source, -kSize, count, destination);
    case 2 * kSize:
      return copy_words<Word>(source, 2 * kSize, count, destination);
    case 3 * kSize:
      return copy_words<Word>(source, 3 * kSize, count, destination);
    case 4 * kSize:
      return copy_words<Word>(source, 4 * kSize, count, destination);
    default:
      return copy_words<Word>(source, stride, count, destination);
  }
}

template <class Word>
SPECTRALCUT_KERNEL void swap_bytes(Byte* words, Index count) {
  for (Index i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, words + i * sizeof word, sizeof word);
    word = reverse_bytes(word);
    std::memcpy(words + i * sizeof word, &word, sizeof word);
  }
}

template <class Word>
void pack_words(const StridedWalk& walk, const Byte* base, Index first, Index count, bool swapped,
                void* buffer) {
  auto* destination = static_cast<Byte*>(buffer);
  walk.for_each_row_segment(first, count, [&](Index offset, Index done, Index length) {
    dispatch<gather_words<Word>>(base + offset, walk.step(), length,
                                 destination + done * sizeof(Word));
  });
  if (swapped) dispatch<swap_bytes<Word>>(destination, count);
}

SPECTRALCUT_KERNEL void convert_half_floats(const std::uint16_t* halves, Index count, float* out) {
  for (Index i = 0; i < count; ++i) {
    const std::uint32_t magnitude = halves[i] & 0x7fffU;
    const std::uint32_t sign = static_cast<std::uint32_t>(halves[i] & 0x8000U) << 16;
    const std::uint32_t normal = (magnitude << 13) + (magnitude < 0x7c00 ? 112U << 23 : 224U << 23);
    const float subnormal = static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F;
    out[i] =
        bit_cast<float>(sign | (magnitude < 0x400 ? bit_cast<std::uint32_t>(subnormal) : normal));
  }
}

/// Other libraries store true as any nonzero byte.
SPECTRALCUT_KERNEL void normalize_booleans(Byte* bytes, Index count) {
  for (Index i = 0; i < count; ++i) bytes[i] = bytes[i] != 0;
}

template <class T>
SPECTRALCUT_KERNEL void rescale(const T* samples, Index count, double offset, double scale,
                                float* SPECTRALCUT_RESTRICT out) {
  using Real = std::conditional_t<sizeof(T) <= 2, float, double>;
  for (Index i = 0; i < count; ++i) {
    out[i] = static_cast<float>((static_cast<Real>(samples[i]) - static_cast<Real>(offset)) *
                                static_cast<Real>(scale));
  }
}

template <class T>
SPECTRALCUT_KERNEL bool are_all_finite(const T* samples, Index count) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::int32_t, std::int64_t>;
  Bits largest = 0;
  for (Index i = 0; i < count; ++i) {
    largest =
        simd_max<Bits>(largest, bit_cast<Bits>(samples[i]) & std::numeric_limits<Bits>::max());
  }
  return largest < bit_cast<Bits>(std::numeric_limits<T>::infinity());
}

template <class T>
SPECTRALCUT_KERNEL void mask_nonfinite(const T* samples, Index count,
                                       Byte* SPECTRALCUT_RESTRICT valid) {
  for (Index i = 0; i < count; ++i) {
    valid[i] &= std::abs(samples[i]) <= std::numeric_limits<T>::max();
  }
}

template <class T>
SPECTRALCUT_KERNEL void flag_unequal(const T* samples, Index count, T value,
                                     Byte* SPECTRALCUT_RESTRICT differs) {
  for (Index i = 0; i < count; ++i) differs[i] |= samples[i] != value;
}

/// `valid` contains only 0 and 1, before and after the call.
SPECTRALCUT_KERNEL void mask_zeros(const Byte* flags, Index count,
                                   Byte* SPECTRALCUT_RESTRICT valid) {
  for (Index i = 0; i < count; ++i) valid[i] &= flags[i] != 0;
}

/// A no-data value is often written as a decimal, so it is rounded as the pixels were.
template <class T>
std::optional<T> convert_nodata(const Value& ignore, PixelType type) {
  if constexpr (std::is_floating_point_v<T>) {
    auto value = ignore.as<double>();
    if (type == PixelType::float16 && std::isnormal(value)) {
      value = std::nearbyint(value / get_half_float_spacing(value)) * get_half_float_spacing(value);
    }
    return static_cast<T>(value);
  } else {
    const auto sample = floor_to<T>(ignore);
    return sample && Value(*sample) == ignore ? sample : std::nullopt;
  }
}

/// Validates `view` before the members that depend on its strides are constructed.
const ImageView* validate_view(const ImageView* view) {
  const ImageView& image = *view;
  if (image.pixels() == 0) fail("image is empty: it has an axis of length 0");
  if (!image.data) fail("image has no data: its pointer is null");
  require_between("the number of channels", image.channels, 1, kMaxChannels);
  if (image.rgb && image.channels != 3) fail("an RGB image has 3 channels, got ", image.channels);
  return view;
}

}  // namespace

PixelReader::PixelReader(const ImageView& image)
    : image_(*validate_view(&image)),
      pixels_(image.shape, image.strides, image.channels * size_of(image.type)),
      mask_(image.shape, image.mask_strides, 1),
      sample_bytes_(size_of(image.type)) {}

const void* PixelReader::read(Index first, Index count, Index channel_offset, void* buffer) const {
  const Byte* base = static_cast<const Byte*>(image_.data) + channel_offset;
  const bool swapped = image_.swapped_bytes;
  if (image_.type == PixelType::float16) {
    std::uint16_t halves[kRun];
    for (Index done = 0; done < count; done += kRun) {
      const Index length = std::min(kRun, count - done);
      pack_words<std::uint16_t>(pixels_, base, first + done, length, swapped, halves);
      dispatch<convert_half_floats>(+halves, length, static_cast<float*>(buffer) + done);
    }
    return buffer;
  }
  if (!swapped && image_.type != PixelType::boolean) {
    const auto offset = pixels_.packed_offset(first, count, sample_bytes_);
    if (offset && (reinterpret_cast<std::uintptr_t>(base + *offset) & (sample_bytes_ - 1)) == 0) {
      return base + *offset;
    }
  }
  if (sample_bytes_ == 1) pack_words<Byte>(pixels_, base, first, count, false, buffer);
  if (sample_bytes_ == 2) pack_words<std::uint16_t>(pixels_, base, first, count, swapped, buffer);
  if (sample_bytes_ == 4) pack_words<std::uint32_t>(pixels_, base, first, count, swapped, buffer);
  if (sample_bytes_ == 8) pack_words<std::uint64_t>(pixels_, base, first, count, swapped, buffer);
  if (image_.type == PixelType::boolean) {
    dispatch<normalize_booleans>(static_cast<Byte*>(buffer), count);
  }
  return buffer;
}

void PixelReader::read_floats(Index first, Index count, int channel, double offset, double scale,
                              float* out) const {
  visit_sample_type(image_.type, [&](auto zero) {
    using T = decltype(zero);
    alignas(64) T buffer[kRun];
    for (Index done = 0; done < count; done += kRun) {
      const Index length = std::min(kRun, count - done);
      dispatch<rescale<T>>(read_samples(first + done, length, channel, buffer), length, offset,
                           scale, out + done);
    }
  });
}

/// Zeroes `valid` where alpha, a no-data value or a non-finite sample invalidates a pixel, for
/// `count` <= kRun pixels. Returns false if `valid` is certainly unchanged.
template <class T>
bool PixelReader::mask_invalid_values(Index first, Index count, Byte* valid) const {
  alignas(64) T buffer[kRun];
  alignas(64) Byte differs[kRun];
  bool may_have_invalid = false;
  if (image_.alpha_offset) {
    std::memset(differs, 0, count);
    const auto* alpha = static_cast<const T*>(read(first, count, *image_.alpha_offset, buffer));
    dispatch<flag_unequal<T>>(alpha, count, T{0}, +differs);
    dispatch<mask_zeros>(+differs, count, valid);
    may_have_invalid = true;
  }
  for (const std::optional<Value>& value : {image_.ignore, image_.nodata}) {
    const auto nodata = value ? convert_nodata<T>(*value, image_.type) : std::nullopt;
    if (!nodata) continue;
    // Zero in one band, or any value in one color, is ordinary data: all channels must match.
    const int group_size = image_.rgb || *nodata == T{0} ? image_.channels : 1;
    for (int channel = 0; channel < image_.channels;) {
      std::memset(differs, 0, count);
      for (const int end = channel + group_size; channel < end; ++channel) {
        dispatch<flag_unequal<T>>(read_samples(first, count, channel, buffer), count, *nodata,
                                  +differs);
      }
      dispatch<mask_zeros>(+differs, count, valid);
    }
    may_have_invalid = true;
  }
  if constexpr (std::is_floating_point_v<T>) {
    for (int channel = 0; channel < image_.channels; ++channel) {
      const T* run = read_samples(first, count, channel, buffer);
      if (dispatch<are_all_finite<T>>(run, count)) continue;
      dispatch<mask_nonfinite<T>>(run, count, valid);
      may_have_invalid = true;
    }
  }
  return may_have_invalid;
}

const Byte* PixelReader::read_validity(Index first, Index count, Byte* buffer) const {
  if (!may_be_invalid()) return nullptr;
  const bool by_value = may_be_invalid_by_value();
  const Byte* valid = buffer;
  if (!image_.mask) {
    std::memset(buffer, 1, count);
  } else if (const auto offset = mask_.packed_offset(first, count, 1); offset && !by_value) {
    valid = image_.mask + *offset;
  } else {
    pack_words<Byte>(mask_, image_.mask, first, count, false, buffer);
    dispatch<normalize_booleans>(buffer, count);
  }
  bool may_have_invalid = image_.mask != nullptr;
  for (Index done = 0; by_value && done < count; done += kRun) {
    may_have_invalid |= visit_sample_type(image_.type, [&](auto zero) {
      return mask_invalid_values<decltype(zero)>(first + done, std::min(kRun, count - done),
                                                 buffer + done);
    });
  }
  return may_have_invalid && std::memchr(valid, 0, count) ? valid : nullptr;
}

bool PixelReader::may_be_invalid_by_value() const {
  return image_.alpha_offset || image_.ignore || image_.nodata || is_float(image_.type);
}

void fail_no_valid_pixel() {
  fail<NoValidPixelsError>(
      "image has no valid pixel: all are masked, ignored, transparent, NaN or infinite");
}

}  // namespace spectralcut
