#include "features/graphs/stratified.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <ranges>

namespace mechgraph {
namespace {

constexpr std::uint32_t sign_bit = 1U << 31;

/// Unsigned numbers in the order of the floats.
std::uint32_t ordered_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  return (bits & sign_bit) != 0 ? ~bits : bits | sign_bit;
}

}  // namespace

void PercentileFinder::add(float value) {
  if (pass_ == 0) {
    ++nonzeros_;
    highest_ = std::max(highest_, value);
  }
  const std::uint32_t leading = ordered_bits(value) >> (8 * (passes - 1 - pass_));
  if (leading >> 8 == known_bits_) ++counts_[leading & 255];
}

void PercentileFinder::end_pass(double percentile) {
  if (nonzeros_ == 0) return;
  // Whatever lies above this value also lies above the interpolation between it and the next.
  if (pass_++ == 0) rank_ = static_cast<Index>(std::floor((nonzeros_ - 1) * percentile / 100));
  std::uint32_t byte = 0;
  for (; rank_ >= counts_.at(byte); ++byte) rank_ -= counts_[byte];
  known_bits_ = known_bits_ << 8 | byte;
  counts_ = {};
}

float PercentileFinder::threshold() const {
  return std::bit_cast<float>((known_bits_ & sign_bit) != 0 ? known_bits_ & ~sign_bit : ~known_bits_);
}

void StratifiedSampler::add(Event activation, std::uint64_t window_hash, Index max_events) {
  if (activation.value <= low_) return;
  const auto interval = static_cast<Index>(std::ceil((activation.value - low_) / (high_ - low_) * strata_.size())) - 1;
  std::vector<Drawn>& stratum = strata_.at(interval);
  const auto place = std::ranges::lower_bound(stratum, window_hash, {}, &Drawn::window_hash);
  if (place != stratum.end() && place->window_hash == window_hash) {
    if (activation.value > place->event.value) place->event = activation;
    return;
  }
  stratum.insert(place, {window_hash, activation});
  if (drawn_ < max_events) {
    ++drawn_;
  } else {
    std::ranges::max_element(strata_, {}, &std::vector<Drawn>::size)->pop_back();
  }
}

std::vector<Event> StratifiedSampler::events() const {
  std::map<std::uint64_t, Event> by_window;
  for (const Drawn& drawn : strata_ | std::views::join) by_window[drawn.window_hash] = drawn.event;
  std::vector<Event> events(by_window.size());
  std::ranges::copy(by_window | std::views::values, events.begin());
  std::ranges::sort(events, {}, &Event::position);
  return events;
}

}  // namespace mechgraph
