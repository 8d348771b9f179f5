package pseudo

// row describes instruction families that share their operand forms.
//
// The signature is "result=sources", a letter each:
//
//	v  vector of SEW bits      w  of 2*SEW bits     h, q, o  of SEW/2, SEW/4, SEW/8 bits
//	e  vector of indexes, as wide as the name says  m  mask
//	x  integer register        f  float register    *  v, x, i or f, as the form says
//
// A "#" in a name stands for each of 8, 16, 32 and 64.
type row struct {
	names, forms, signature string
	kind                    Kind
	traits                  Traits
}

func rows() []row {
	const (
		fp      = Float | Raises
		rounded = fp | RoundsFloat
	)
	return []row{
		{"VADD VAND VOR VXOR VSLL VSRL VSRA VROR", "VV VX VI", "v=v*", Lanewise, 0},
		{"VSUB VMIN VMINU VMAX VMAXU VMUL VMULH VMULHU VMULHSU VANDN VROL", "VV VX", "v=v*", Lanewise, 0},
		{"VRSUB", "VX VI", "v=v*", Lanewise, 0},
		{"VDIV VDIVU VREM VREMU", "VV VX", "v=v*", Lanewise, namesSEW},
		{"VCLZ VCTZ VCPOP VBREV VBREV8 VREV8", "V", "v=v", Lanewise, 0},
		{"VZEXT VSEXT", "VF2", "v=h", Lanewise, 0},
		{"VZEXT VSEXT", "VF4", "v=q", Lanewise, 0},
		{"VZEXT VSEXT", "VF8", "v=o", Lanewise, 0},
		{"VWADD VWADDU VWSUB VWSUBU VWMUL VWMULU VWMULSU", "VV VX", "w=v*", Lanewise, 0},
		{"VWSLL", "VV VX VI", "w=v*", Lanewise, 0},
		{"VWADD VWADDU VWSUB VWSUBU", "WV WX", "w=w*", Lanewise, 0},
		{"VNSRL VNSRA", "WV WX WI", "v=w*", Lanewise, 0},
		{"VMACC VMADD VNMSAC VNMSUB", "VV VX", "v=*v", Lanewise, Accumulates},
		{"VWMACC VWMACCU VWMACCSU", "VV VX", "w=*v", Lanewise, Accumulates},
		{"VWMACCUS", "VX", "w=*v", Lanewise, Accumulates},

		{"VSADD VSADDU", "VV VX VI", "v=v*", Lanewise, Saturates},
		{"VSSUB VSSUBU", "VV VX", "v=v*", Lanewise, Saturates},
		{"VAADD VAADDU VASUB VASUBU", "VV VX", "v=v*", Lanewise, RoundsFixed},
		{"VSMUL", "VV VX", "v=v*", Lanewise, RoundsFixed | Saturates},
		{"VSSRL VSSRA", "VV VX VI", "v=v*", Lanewise, RoundsFixed},
		{"VNCLIP VNCLIPU", "WV WX WI", "v=w*", Lanewise, RoundsFixed | Saturates},

		{"VMSEQ VMSNE VMSLE VMSLEU", "VV VX VI", "m=v*", Lanewise, 0},
		{"VMSLT VMSLTU", "VV VX", "m=v*", Lanewise, 0},
		{"VMSGT VMSGTU", "VX VI", "m=v*", Lanewise, 0},
		{"VMAND VMNAND VMANDN VMXOR VMOR VMNOR VMORN VMXNOR", "MM", "m=mm", Lanewise, neverMasked},
		{"VMSET VMCLR", "M", "m=", Lanewise, neverMasked},

		{"VADC", "VVM VXM VIM", "v=v*", Lanewise, MaskIsData | noPolicy},
		{"VSBC", "VVM VXM", "v=v*", Lanewise, MaskIsData | noPolicy},
		{"VMADC", "VVM VXM VIM", "m=v*", Lanewise, MaskIsData},
		{"VMSBC", "VVM VXM", "m=v*", Lanewise, MaskIsData},
		{"VMADC", "VV VX VI", "m=v*", Lanewise, neverMasked},
		{"VMSBC", "VV VX", "m=v*", Lanewise, neverMasked},

		{"VMERGE", "VVM VXM VIM", "v=v*", Merge, MaskIsData | noPolicy},
		{"VFMERGE", "VFM", "v=v*", Merge, Float | MaskIsData | noPolicy},
		{"VMV", "V_V V_X V_I", "v=*", Move, neverMasked},
		{"VFMV", "V_F", "v=*", Move, Float | neverMasked},
		{"VMV", "S_X", "v=x", Insert, neverMasked | noPolicy},
		{"VFMV", "S_F", "v=f", Insert, Float | neverMasked | noPolicy},
		{"VMV", "X_S", "x=v", Extract, neverMasked},
		{"VFMV", "F_S", "f=v", Extract, Float | neverMasked},

		{"VFADD VFSUB VFMUL VFDIV", "VV VF", "v=v*", Lanewise, rounded | namesSEW},
		{"VFRSUB VFRDIV", "VF", "v=v*", Lanewise, rounded | namesSEW},
		{"VFMIN VFMAX", "VV VF", "v=v*", Lanewise, fp | namesSEW},
		{"VFSGNJ VFSGNJN VFSGNJX", "VV VF", "v=v*", Lanewise, Float | namesSEW},
		{"VFSQRT VFREC7", "V", "v=v", Lanewise, rounded | namesSEW},
		{"VFRSQRT7", "V", "v=v", Lanewise, fp | namesSEW},
		{"VFCLASS", "V", "v=v", Lanewise, Float},
		{"VFWADD VFWSUB VFWMUL", "VV VF", "w=v*", Lanewise, rounded | namesSEW},
		{"VFWADD VFWSUB", "WV WF", "w=w*", Lanewise, rounded | namesSEW},
		{"VFMACC VFNMACC VFMSAC VFNMSAC VFMADD VFNMADD VFMSUB VFNMSUB", "VV VF", "v=*v", Lanewise, rounded | namesSEW | Accumulates},
		{"VFWMACC VFWNMACC VFWMSAC VFWNMSAC", "VV VF", "w=*v", Lanewise, rounded | namesSEW | Accumulates},
		{"VMFEQ VMFNE VMFLT VMFLE", "VV VF", "m=v*", Lanewise, fp},
		{"VMFGT VMFGE", "VF", "m=v*", Lanewise, fp},

		{"VFCVT_X_F VFCVT_XU_F", "V", "v=v", Lanewise, rounded},
		{"VFCVT_RTZ_X_F VFCVT_RTZ_XU_F", "V", "v=v", Lanewise, fp},
		{"VFCVT_F_X VFCVT_F_XU", "V", "v=v", Lanewise, rounded | namesSEW},
		{"VFWCVT_X_F VFWCVT_XU_F", "V", "w=v", Lanewise, rounded},
		{"VFWCVT_RTZ_X_F VFWCVT_RTZ_XU_F", "V", "w=v", Lanewise, fp},
		{"VFWCVT_F_X VFWCVT_F_XU VFWCVT_F_F", "V", "w=v", Lanewise, fp | namesSEW},
		{"VFNCVT_X_F VFNCVT_XU_F", "W", "v=w", Lanewise, rounded},
		{"VFNCVT_RTZ_X_F VFNCVT_RTZ_XU_F", "W", "v=w", Lanewise, fp},
		{"VFNCVT_F_X VFNCVT_F_XU VFNCVT_F_F", "W", "v=w", Lanewise, rounded | namesSEW},
		{"VFNCVT_ROD_F_F", "W", "v=w", Lanewise, fp | namesSEW},

		{"VREDSUM VREDAND VREDOR VREDXOR VREDMIN VREDMINU VREDMAX VREDMAXU", "VS", "v=vv", Reduce, namesSEW},
		{"VWREDSUM VWREDSUMU", "VS", "w=vw", Reduce, namesSEW},
		{"VFREDMIN VFREDMAX", "VS", "v=vv", Reduce, fp | namesSEW},
		{"VFREDOSUM VFREDUSUM", "VS", "v=vv", Reduce, rounded | namesSEW},
		{"VFWREDOSUM VFWREDUSUM", "VS", "w=vw", Reduce, rounded | namesSEW},

		{"VCPOP VFIRST", "M", "x=m", Count, 0},
		{"VMSBF VMSIF VMSOF", "M", "m=m", Scan, 0},
		{"VIOTA", "M", "v=m", Scan, 0},
		{"VID", "V", "v=", Index, 0},
		{"VCOMPRESS", "VM", "v=vm", Compress, neverMasked | noPolicy | namesSEW},
		{"VSLIDEUP", "VX VI", "v=v*", SlideUp, 0},
		{"VSLIDEDOWN", "VX VI", "v=v*", SlideDown, 0},
		{"VSLIDE1UP", "VX", "v=v*", Slide1Up, 0},
		{"VFSLIDE1UP", "VF", "v=v*", Slide1Up, Float},
		{"VSLIDE1DOWN", "VX", "v=v*", Slide1Down, 0},
		{"VFSLIDE1DOWN", "VF", "v=v*", Slide1Down, Float},
		{"VRGATHER", "VX VI", "v=v*", Gather, 0},
		{"VRGATHER", "VV", "v=v*", Gather, namesSEW},
		{"VRGATHEREI16", "VV", "v=ve", Gather, namesSEW},

		{"VLE#", "V", "v=x", Load, 0},
		{"VLE#FF", "V", "v=x", Load, FaultOnlyFirst},
		{"VLM", "V", "m=x", Load, neverMasked},
		{"VLSE#", "V", "v=xx", Load, 0},
		{"VLOXEI#", "V", "v=xe", Load, 0},
		{"VLUXEI#", "V", "v=xe", Load, Unordered},
		{"VSE#", "V", "=vx", Store, 0},
		{"VSM", "V", "=mx", Store, neverMasked},
		{"VSSE#", "V", "=vxx", Store, 0},
		{"VSOXEI#", "V", "=vxe", Store, 0},
		{"VSUXEI#", "V", "=vxe", Store, Unordered},
	}
}
