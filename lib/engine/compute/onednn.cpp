#include "engine/compute/onednn.hpp"

#include <fmt/format.h>

#include <oneapi/dnnl/dnnl.hpp>

#include "base/simd.hpp"

namespace mechgraph {
namespace {

using Memory = dnnl::memory;

/// oneDNN picks the packed layout for one number of rows. It then serves any.
constexpr Index typical_rows = 1024;

const dnnl::engine& engine() {
  static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
  return cpu;
}

dnnl::stream& stream() {
  thread_local dnnl::stream mine(engine());
  return mine;
}

Memory::data_type type_of(const Tensor& tensor) {
  if (tensor.scalar_type() == at::kChar) return Memory::data_type::s8;
  return tensor.scalar_type() == at::kBFloat16 ? Memory::data_type::bf16 : Memory::data_type::f32;
}

Memory memory_of(const Tensor& matrix) {
  return {{matrix.sizes().vec(), type_of(matrix), matrix.strides().vec()}, engine(), matrix.data_ptr()};
}

dnnl::primitive_attr attributes(Epilogue epilogue) {
  dnnl::post_ops steps;
  if (epilogue == Epilogue::add_to_output) steps.append_sum();
  if (epilogue == Epilogue::gelu_tanh) steps.append_eltwise(dnnl::algorithm::eltwise_gelu_tanh, 0, 0);
  if (epilogue == Epilogue::gelu_erf) steps.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
  if (epilogue == Epilogue::silu) steps.append_eltwise(dnnl::algorithm::eltwise_swish, 1, 0);
  dnnl::primitive_attr result;
  result.set_post_ops(steps);
  // With scratch memory of our own, threads may run one primitive at the same time.
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return result;
}

/// oneDNN keeps the primitives that it has compiled, so asking for one again is cheap.
void run_matmul(const Memory& x, const Memory& weights, const Tensor& bias, const Memory& y, Epilogue epilogue) {
  std::unordered_map<int, Memory> arguments{{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DST, y}};
  Memory::desc bias_layout;
  if (bias.defined()) {
    bias_layout = {{1, bias.numel()}, type_of(bias), Memory::format_tag::ab};
    arguments[DNNL_ARG_BIAS] = Memory(bias_layout, engine(), bias.data_ptr());
  }
  const dnnl::matmul::primitive_desc plan(engine(), x.get_desc(), weights.get_desc(), bias_layout, y.get_desc(),
                                          attributes(epilogue));
  thread_local Buffer scratch(Device{}, at::kByte);
  const Memory::desc needed = plan.scratchpad_desc();
  arguments[DNNL_ARG_SCRATCHPAD] =
      Memory(needed, engine(), scratch.view({static_cast<Index>(needed.get_size())}).data_ptr());
  dnnl::matmul(plan).execute(stream(), arguments);
  stream().wait();
}

}  // namespace

bool onednn_supports(at::ScalarType type) {
  if (!is_x86) return type == at::kFloat;
  // An instruction set's value has the bits of all those that it includes.
  const auto includes = [](dnnl::cpu_isa isa) {
    const auto wanted = static_cast<unsigned>(isa);
    return (static_cast<unsigned>(dnnl::get_effective_cpu_isa()) & wanted) == wanted;
  };
  // Without VNNI, pairs of int8 products are added in 16 bits, and saturate.
  if (type == at::kChar) return includes(dnnl::cpu_isa::avx512_core_vnni) || includes(dnnl::cpu_isa::avx2_vnni);
  return type == at::kFloat || includes(dnnl::cpu_isa::avx512_core_bf16);
}

void keep_few_onednn_kernels() {
  dnnl::set_primitive_cache_capacity(32);
}

std::string onednn_version() {
  const dnnl_version_t* version = dnnl_version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

PackedMatrix::PackedMatrix(const Tensor& matrix) {
  const Index in = matrix.size(0);
  const Index out = matrix.size(1);
  const dnnl::matmul::primitive_desc plan(engine(), {{typical_rows, in}, type_of(matrix), Memory::format_tag::ab},
                                          {{in, out}, type_of(matrix), Memory::format_tag::any},
                                          {{typical_rows, out}, Memory::data_type::f32, Memory::format_tag::ab});
  packed_ = std::make_shared<Memory>(plan.weights_desc(), engine());
  prefer_huge_pages(packed_->get_data_handle(), plan.weights_desc().get_size());
  // oneDNN packs floats from their transpose as fast, which saves a copy of them.
  const Tensor dense = matrix.is_floating_point() && matrix.t().is_contiguous() ? matrix : matrix.contiguous();
  Memory source = memory_of(dense);
  dnnl::reorder(source, *packed_).execute(stream(), source, *packed_);
  stream().wait();
}

void PackedMatrix::multiply(const Tensor& x, const Tensor& bias, const Tensor& y, Epilogue epilogue) const {
  run_matmul(memory_of(x), *packed_, bias, memory_of(y), epilogue);
}

void onednn_multiply(const Tensor& a, const Tensor& b, const Tensor& y, Epilogue epilogue) {
  run_matmul(memory_of(a), memory_of(b), {}, memory_of(y), epilogue);
}

}  // namespace mechgraph
