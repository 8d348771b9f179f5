define float @f(float %a, float %b, float %c, float %d) {
  %ab = fadd fast float %a, %b
  %abc = fadd fast float %ab, %c
  %abcd = fadd fast float %abc, %d
  ret float %abcd
}
