#include "base/random.hpp"

#include <cmath>
#include <numbers>
#include <numeric>

namespace mechgraph {
namespace {

constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

}  // namespace

Random::Random(Index seed, std::string_view purpose, Index item) : state_(mix_bits(seed + golden_gamma)) {
  for (const unsigned char byte : purpose) state_ = mix_bits(state_ + golden_gamma + byte);
  state_ = mix_bits(state_ + golden_gamma + item);
}

std::uint64_t Random::bits() {
  state_ += golden_gamma;
  return mix_bits(state_);
}

Index Random::below(Index count) {
  // The modulo's bias, count / 2^64, is far below anything measurable.
  return static_cast<Index>(bits() % static_cast<std::uint64_t>(count));
}

double Random::uniform() {
  return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52;
}

double Random::normal() {
  const double radius = std::sqrt(-2 * std::log(uniform()));
  return radius * std::cos(2 * std::numbers::pi * uniform());
}

Random Random::after_normals(Index count) const {
  Random later = *this;
  later.state_ += 2 * static_cast<std::uint64_t>(count) * golden_gamma;
  return later;
}

std::vector<Index> Random::permutation(Index count) {
  std::vector<Index> order(count);
  std::iota(order.begin(), order.end(), 0);
  shuffle(order);
  return order;
}

}  // namespace mechgraph
