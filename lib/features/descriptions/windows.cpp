#include "features/descriptions/windows.hpp"

#include <set>

#include "features/motifs/parts.hpp"

namespace mechgraph {
namespace {

/// How many windows are drawn for each that is needed. Some turn out to be copies, and some of those drawn anywhere
/// have activations.
constexpr Index spare_firing = 4, spare_quiet = 12;

/// Keeps the `size` windows with the lowest keys.
class Reservoir {
 public:
  explicit Reservoir(Index size) : size_(size) {}

  void offer(double key, Range window) {
    if (std::ssize(kept_) == size_ && (size_ == 0 || key >= kept_.back().first)) return;
    kept_.emplace(std::ranges::upper_bound(kept_, key, {}, &Entry::first), key, window);
    if (std::ssize(kept_) > size_) kept_.pop_back();
  }

  /// Appends the kept windows, padded with empty ones to the reservoir's size, so that later `windows` have known
  /// places.
  void add_to(std::vector<SampledWindow>& windows) const {
    for (const Entry& entry : kept_) windows.push_back({entry.second});
    windows.resize(windows.size() + size_ - kept_.size());
  }

 private:
  using Entry = std::pair<double, Range>;

  Index size_;
  std::vector<Entry> kept_;
};

/// One feature, while its activations pass by rising position.
struct WindowDraw {
  Reservoir strongest, examples, tests;
  Random random;
  Range window;
  bool is_held_out = false;
  float peak = 0;

  void close_window() {
    if (peak == 0) return;
    if (!is_held_out) strongest.offer(-peak, window);
    (is_held_out ? tests : examples).offer(random.uniform(), window);
    peak = 0;
  }
};

/// By feature id: its place among `features`, or -1.
std::vector<Index> places_by_id(std::span<const FeatureId> features, Index d_sae) {
  std::vector<Index> places(d_sae, -1);
  for (Index place = 0; place < std::ssize(features); ++place) places.at(features[place]) = place;
  return places;
}

float value_of(std::span<const Activation> code, FeatureId feature) {
  const auto found = std::ranges::find(code, feature, &Activation::feature);
  return found == code.end() ? 0 : std::max(found->value, 0.0F);
}

void trim_sample(FeatureSample& sample, const SampleSizes& sizes) {
  std::set<std::vector<TokenId>> seen{{}};
  const auto take = [&](std::span<SampledWindow> drawn, Index count, std::vector<SampledWindow>& kept) {
    for (auto window = drawn.begin(); window != drawn.end() && std::ssize(kept) < count; ++window) {
      if (seen.insert(window->tokens).second) kept.push_back(std::move(*window));
    }
  };
  FeatureSample kept;
  const std::span examples(sample.examples);
  take(examples.first(examples.size() / 2), ceil_div(sizes.examples, 2), kept.examples);
  take(examples.last(examples.size() / 2), sizes.examples, kept.examples);
  take(sample.firing, sizes.tests, kept.firing);
  std::erase_if(sample.quiet, [](const SampledWindow& window) { return std::ranges::max(window.values) > 0; });
  take(sample.quiet, std::ssize(kept.firing), kept.quiet);
  sample = std::move(kept);
}

}  // namespace

WindowSampler::WindowSampler(const Activations& activations, SampleSizes sizes, Index seed)
    : activations_(&activations),
      sizes_(sizes),
      seed_(seed),
      blocks_(cut_into_blocks(Communicator::self(), activations)) {
  Index tokens = 0;
  for (Index place = 0; place < std::ssize(blocks_); ++place) {
    if (!is_held_out(blocks_[place])) continue;
    held_out_.push_back(place);
    held_out_ends_.push_back(tokens += blocks_[place].positions.size());
  }
}

bool WindowSampler::is_held_out(const TextBlock& block) const {
  return part_of(block.hash, seed_) == Part::score;
}

Range WindowSampler::window_at(const TextBlock& block, Index position) const {
  const Index lead = sizes_.window / 4;
  const Index tile = sizes_.window - lead;
  const Index first = position - (position - block.positions.begin) % tile;
  return {std::max(first - lead, block.positions.begin), std::min(first + tile, block.positions.end)};
}

std::vector<FeatureSample> WindowSampler::draw_firing(std::span<const FeatureId> features) const {
  const std::vector<Index> places = places_by_id(features, activations_->manifest().d_sae);
  std::vector<WindowDraw> draws;
  for (const FeatureId feature : features) {
    const Reservoir examples(spare_firing * sizes_.examples);
    draws.push_back({examples, examples, Reservoir(spare_firing * sizes_.tests), Random(seed_, "windows", feature)});
  }
  auto block = blocks_.begin();
  activations_->scan([&](const Slice& slice) {
    for (Index row = 0; row < slice.codes.rows(); ++row) {
      const Index position = slice.first_position + row;
      while (position >= block->positions.end) ++block;
      for (const Activation& activation : slice.codes[row]) {
        if (places[activation.feature] < 0 || activation.value <= 0) continue;
        WindowDraw& draw = draws[places[activation.feature]];
        if (position >= draw.window.end) {
          draw.close_window();
          draw.window = window_at(*block, position);
          draw.is_held_out = is_held_out(*block);
        }
        draw.peak = std::max(draw.peak, activation.value);
      }
    }
  });
  std::vector<FeatureSample> samples(features.size());
  for (std::size_t i = 0; i < samples.size(); ++i) {
    draws[i].close_window();
    draws[i].strongest.add_to(samples[i].examples);
    draws[i].examples.add_to(samples[i].examples);
    draws[i].tests.add_to(samples[i].firing);
  }
  return samples;
}

// Draws by position, so that a short window is as rare among these as among those in which the feature fires.
std::vector<SampledWindow> WindowSampler::draw_anywhere(FeatureId feature) const {
  std::vector<SampledWindow> windows;
  Random random(seed_, "quiet windows", feature);
  while (!held_out_.empty() && std::ssize(windows) < spare_quiet * sizes_.tests) {
    const Index token = random.below(held_out_ends_.back());
    const auto end = std::ranges::upper_bound(held_out_ends_, token);
    const TextBlock& block = blocks_[held_out_[end - held_out_ends_.begin()]];
    windows.push_back({window_at(block, block.positions.end - (*end - token))});
  }
  return windows;
}

void WindowSampler::fill(std::span<const FeatureId> features, std::vector<FeatureSample>& samples) const {
  using Wanted = std::pair<SampledWindow*, FeatureId>;
  std::vector<Wanted> wanted;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    for (std::vector<SampledWindow>* list : {&samples[i].examples, &samples[i].firing, &samples[i].quiet}) {
      for (SampledWindow& window : *list) wanted.emplace_back(&window, features[i]);
    }
  }
  std::ranges::sort(wanted, {}, [](const Wanted& each) { return each.first->positions.begin; });
  auto first = wanted.begin();
  activations_->scan([&](const Slice& slice) {
    const Index end = slice.first_position + std::ssize(slice.tokens);
    while (first != wanted.end() && first->first->positions.end <= slice.first_position) ++first;
    for (auto each = first; each != wanted.end() && each->first->positions.begin < end; ++each) {
      auto& [positions, tokens, values] = *each->first;
      for (Index at = std::max(positions.begin, slice.first_position); at < std::min(positions.end, end); ++at) {
        tokens.push_back(slice.tokens[at - slice.first_position]);
        values.push_back(value_of(slice.codes[at - slice.first_position], each->second));
      }
    }
  });
}

std::vector<FeatureSample> WindowSampler::sample(std::span<const FeatureId> features) const {
  std::vector<FeatureSample> samples = draw_firing(features);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i].quiet = draw_anywhere(features[i]);
  fill(features, samples);
  for (FeatureSample& sample : samples) trim_sample(sample, sizes_);
  return samples;
}

}  // namespace mechgraph
