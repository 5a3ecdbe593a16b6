#include "converted/noise_tally.h"

#include <algorithm>
#include <numeric>

#include "tensor/numbers.h"

namespace tfreplay {
namespace {

constexpr int64_t kFewestRows = 8;
constexpr double kScaleGap = 20 * 20;  // In power.

double Decibels(double signal, double noise) {
  if (noise == 0) return INFINITY;
  return std::isfinite(noise) ? 10 * std::log10(signal / noise) : -INFINITY;
}

}  // namespace

void NoiseTally::Sums::Add(const Sums& other) {
  count += other.count;
  zeros += other.zeros;
  sum += other.sum;
  signal += other.signal;
  noise += other.noise;
  noise_squared += other.noise_squared;
  if (other.largest_noise > largest_noise)
    std::tie(largest_noise, largest) = std::tie(other.largest_noise, other.largest);
}

bool NoiseTally::Sums::is_spread() const {
  constexpr double kFewestSamples = 4;
  return !std::isfinite(noise) || noise * noise >= kFewestSamples * noise_squared;
}

void NoiseTally::Add(CallId call, const Tensor& expected, const Tensor& actual) {
  const auto rank = static_cast<int>(expected.shape().size());
  last_axis_ = rank >= 2 ? rank - 1 : -1;
  AddAlong(last_axis_, call, expected, actual);
  // Detectors often give [batch, channels, boxes].
  if (rank == 3) AddAlong(1, call, expected, actual);
}

void NoiseTally::AddAlong(int axis, CallId call, const Tensor& expected, const Tensor& actual) {
  constexpr int64_t kMostChannels = 1 << 16;
  constexpr size_t kMostSizes = 16;
  const Shape& shape = expected.shape();
  // An axis whose size keeps changing holds no channels.
  const bool has_channels =
      axis >= 0 && shape[axis] <= kMostChannels &&
      (by_axis_.size() < kMostSizes || by_axis_.contains({axis, shape[axis]}));
  const int64_t size = has_channels ? shape[axis] : 1;
  if (expected.element_count() == 0) return;
  const int64_t stride = has_channels ? ElementCount({shape.begin() + axis + 1, shape.end()}) : 1;
  Channels& channels = by_axis_[{axis, size}];
  channels.resize(size);
  std::vector<int64_t> largest(size, -1);
  const Numbers wanted(expected), got(actual);
  for (int64_t i = 0; i < wanted.size(); ++i) {
    const double value = wanted[i];
    if (!std::isfinite(value) && (value == got[i] || (std::isnan(value) && std::isnan(got[i]))))
      continue;
    // A mask's huge numbers are no signal.
    if (IsMasked(value) && std::abs(value - got[i]) < -value / 1000) continue;
    const int64_t channel = i / stride % size;
    Sums& sums = channels[channel];
    const double error = value - got[i];
    const double noise = std::isfinite(error) ? error * error : INFINITY;
    are_all_shares_ &= value >= 0 && value <= 1;
    ++sums.count;
    sums.zeros += value == 0 ? 1 : 0;
    sums.sum += std::isfinite(value) ? value : 0;
    sums.signal += std::isfinite(value) ? value * value : 0;
    sums.noise += noise;
    sums.noise_squared += noise * noise;
    if (noise > sums.largest_noise)
      std::tie(sums.largest_noise, largest[channel]) = std::tie(noise, i);
  }
  for (int64_t channel = 0; channel < size; ++channel) {
    if (const int64_t i = largest[channel]; i >= 0)
      channels[channel].largest = {.call = call,
                                   .type = Tensor::Opaque(expected.dtype(), shape),
                                   .index = Coordinates(shape, i),
                                   .expected = wanted[i],
                                   .actual = got[i]};
  }
}

std::vector<bool> NoiseTally::SmallByNature(const Channels& channels) const {
  int64_t densest = 0;
  for (const Sums& own : channels) densest = std::max(densest, own.count - own.zeros);
  std::vector<bool> is_small;
  for (const Sums& own : channels)
    is_small.push_back(are_all_shares_ || 2 * (own.count - own.zeros) <= densest);
  return is_small;
}

// The first group has the largest scale, and the channels that are small by nature.
std::vector<std::vector<int64_t>> NoiseTally::GroupsOf(const Channels& channels,
                                                       const std::vector<bool>& is_small) {
  std::vector<int64_t> order(channels.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t i) { return channels[i].power(); });
  std::vector<std::vector<int64_t>> groups(1);
  const Sums* top = &channels[order.front()];
  const Sums* previous = top;
  for (const int64_t channel : order) {
    const Sums& own = channels[channel];
    if (is_small[channel]) {
      groups.front().push_back(channel);
      continue;
    }
    // A logit may stay near zero by chance, but it then varies as much as the others.
    const bool is_far_below = own.count >= kFewestRows && kScaleGap * own.power() < top->power() &&
                              kScaleGap * own.variance() < top->variance();
    if (is_far_below || kScaleGap * own.power() < previous->power()) {
      groups.emplace_back();
      top = &own;
    }
    groups.back().push_back(channel);
    previous = &own;
  }
  return groups;
}

// An offset, as of a price or a temperature, must not let a file pass that ignores its inputs. But
// an output may hardly vary at all, so this takes at most 12 dB from the signal.
double NoiseTally::WithoutOffset(double power, double variance) const {
  constexpr double kVarianceSlack = 8, kMostLoss = 16;
  return use_ == Use::kLayer ? power
                             : std::clamp(kVarianceSlack * variance, power / kMostLoss, power);
}

void NoiseTally::Weigh(int axis, const Channels& channels, NoiseRatio& ratio) const {
  const auto offer = [&](NoiseRatio::Part& worst, const Sums& sums, double power,
                         std::vector<int64_t> members) {
    const double decibels = Decibels(power * static_cast<double>(sums.count), sums.noise);
    if (decibels >= worst.decibels) return;
    worst = sums.largest;
    std::ranges::sort(members);
    if (members.size() == channels.size()) members.clear();
    worst.decibels = decibels;
    worst.axis = axis;
    worst.channels = std::move(members);
    worst.signal = std::sqrt(power);
  };
  const std::vector<bool> is_small = SmallByNature(channels);
  for (bool is_first = true; const std::vector<int64_t>& group : GroupsOf(channels, is_small)) {
    if (group.empty()) continue;
    Sums all;
    double variance = 0;
    for (const int64_t channel : group) {
      all.Add(channels[channel]);
      variance += channels[channel].variance() / static_cast<double>(group.size());
    }
    const bool has_rows = all.count >= kFewestRows * std::ssize(group);
    const bool is_solid = has_rows || !std::isfinite(all.noise) || (is_first && all.is_spread());
    offer(is_solid ? ratio.worst : ratio.worst_thin, all,
          has_rows ? WithoutOffset(all.power(), variance) : all.power(), group);
    for (const int64_t channel : group) {
      const Sums& own = channels[channel];
      // A channel that varies far less than its group is not just small by chance.
      constexpr double kSlack = 4;
      const bool is_own_kind = !is_small[channel] && kSlack * own.variance() < variance;
      const double floor = all.power() * (is_own_kind ? kSlack * own.variance() / variance : 1);
      if (has_rows && own.is_spread())
        offer(ratio.worst, own,
              WithoutOffset(std::max(own.power(), floor), std::max(own.variance(), variance)),
              {channel});
    }
    is_first = false;
  }
}

NoiseRatio NoiseTally::Result() const {
  NoiseRatio ratio;
  Sums all;
  for (const auto& [place, channels] : by_axis_) {
    Weigh(place.first, channels, ratio);
    if (place.first != last_axis_) continue;
    ratio.by_channel.clear();
    for (const Sums& own : channels) {
      all.Add(own);
      ratio.by_channel.push_back(Decibels(own.signal, own.noise));
    }
  }
  ratio.overall = Decibels(all.signal, all.noise);
  return ratio;
}

}  // namespace tfreplay
